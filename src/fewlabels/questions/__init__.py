"""The label types: how a label is read, coded, shown and compared with a prediction."""
