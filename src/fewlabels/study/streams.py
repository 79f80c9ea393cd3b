"""Each use of chance has its own stream of a study's random numbers. Never renumber them."""

FIT_STREAM, DRAW_STREAM, OVERLAP_STREAM, REVIEW_STREAM, PAIR_STREAM = range(5)
CORRECTION_STREAM, SURVEY_STREAM, JUDGE_STREAM = 100, 200, 300
ADDITION_STREAM = 400
