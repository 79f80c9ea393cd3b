import numpy as np

from fewlabels.inference.drawing import draw_wave
from fewlabels.inference.review.phases import review_history
from fewlabels.records import Beliefs, Frame, Labels


def test_a_rows_chance_of_review_is_the_one_stated_though_a_round_is_left_halfway():
    rng, n = np.random.default_rng(0), 60
    weights, counted = np.repeat([10.0, 1.0], [10, 50]), np.zeros(n)
    frame = Frame.from_strata(np.zeros(n, int), np.array([600]))
    for _ in range(400):
        available, rounds, answered = np.ones(n, bool), [], []
        for n_answered in (8, 20):
            wave = draw_wave(weights, available, 20, None, rng)
            rounds.append(wave._replace(frame=frame))
            available[wave.queue] = False
            answered += wave.queue[:n_answered].tolist()
        reviews = Labels(np.array(answered), np.zeros(28), np.zeros(28, bool))
        [round_] = review_history(rounds, reviews, Beliefs.none(n)).rounds
        counted[round_.rows] += 1 / round_.probability / 400
    np.testing.assert_allclose([counted[:10].mean(), counted[10:].mean()], 1, atol=0.05)
