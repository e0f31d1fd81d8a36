"""A line of a replay file."""

from typing import Annotated

from pydantic import Field

from decalage.protocol.messages import Hypothesis

# Plain text is played at an ordinary speaking rate.
WORD_S = 0.4


class Recorded(Hypothesis):
    at: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    """When it arrived, in seconds."""
