"""scikit-learn's default decision tree, with a choice of how the score of a cut is rounded."""

from fractions import Fraction

import numpy as np


def unfused(left, left_impurity, right, right_impurity):
    return -right * right_impurity - left * left_impurity


def right_fused(left, left_impurity, right, right_impurity):
    """This is what the wheel for Apple Silicon computes."""
    return float(Fraction(-right) * Fraction(right_impurity) - Fraction(left * left_impurity))


def left_fused(left, left_impurity, right, right_impurity):
    return right_fused(right, right_impurity, left, left_impurity)


def size_and_impurity(labels):
    return len(labels), 1 - int((np.bincount(labels) ** 2).sum()) / len(labels) ** 2


def cut_score(score, labels, goes_left):
    return score(*size_and_impurity(labels[goes_left]), *size_and_impurity(labels[~goes_left]))


class NaiveTree:
    """A tree on small whole numbers."""

    def __init__(self, score, seed, n_columns):
        self.score, self.order = score, list(range(n_columns))
        self.state = int(np.random.RandomState(seed).randint(2**31 - 1))

    def draw_below(self, limit):
        self.state ^= self.state << 13 & 2**32 - 1
        self.state ^= self.state >> 17
        self.state ^= self.state << 5 & 2**32 - 1
        return self.state % 2**31 % limit

    def draw_columns(self, x, n_known):
        """Return the columns that vary, as they are drawn. The constant ones go to the front."""
        order, front, back, wasted = self.order, n_known, len(self.order), 0
        while front < back:
            pick = self.draw_below(back - front + n_known - wasted) - (n_known - wasted)
            if pick < 0:
                wasted += 1
            elif np.ptp(x[:, order[front + pick]]) == 0:
                order[front + pick], order[front] = order[front], order[front + pick]
                front += 1
            else:
                back -= 1
                order[front + pick], order[back] = order[back], order[front + pick]
        return order[back:][::-1]

    def fit_predict(self, x, y, x_test, n_known=0):
        predicted = np.full(len(x_test), np.bincount(y).argmax())
        columns = self.draw_columns(x, n_known) if np.ptp(y) else []
        cuts = []
        for column in columns:
            levels = np.unique(x[:, column])
            cuts += [(column, middle) for middle in (levels[:-1] + levels[1:]) / 2]
        if cuts:
            column, middle = max(cuts, key=lambda c: cut_score(self.score, y, x[:, c[0]] <= c[1]))
            for side in (np.less_equal, np.greater):
                rows, tests = side(x[:, column], middle), side(x_test[:, column], middle)
                predicted[tests] = self.fit_predict(
                    x[rows], y[rows], x_test[tests], x.shape[1] - len(columns)
                )
        return predicted
