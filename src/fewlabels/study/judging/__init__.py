"""Running a judge: which rows it sees, asking it, and keeping its verdicts."""
