import numpy as np


def finite_differences(loss, array, step=1e-6):
    """The gradient of `loss()` with respect to a float64 array that it reads."""
    gradient = np.zeros_like(array)
    for at in np.ndindex(array.shape):
        original = array[at]
        array[at] = original + step
        above = loss()
        array[at] = original - step
        gradient[at] = (above - loss()) / (2 * step)
        array[at] = original
    return gradient


def log_sigmoid(scores):
    return -np.logaddexp(0, -scores)
