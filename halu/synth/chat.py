"""The rest of a conversation: chat that says nothing lasting about the user."""

from halu.synth.dialogue import Exchange, Turn
from halu.synth.dice import Dice


class Chat:
    def __init__(self, dice: Dice) -> None:
        self._dice = dice

    def around(self, exchanges: list[Exchange], size: int) -> list[Exchange]:
        return self._dice.shuffled(exchanges) or [[Turn("Hello."), Turn("Hello.")]]
