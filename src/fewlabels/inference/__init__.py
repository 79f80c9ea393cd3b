"""Drawing a round, totals, intervals and decisions. Arrays in, arrays out."""
