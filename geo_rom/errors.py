"""What geo-rom raises and warns about."""


class InputError(ValueError):
    """Input that the user can mend. The message names the input, the cause and the remedy."""


class DivergedError(RuntimeError):
    """Training produced a loss or weights that are not finite."""


class ExtrapolationWarning(UserWarning):
    """A parameter or time lies outside the range that the model was trained on."""
