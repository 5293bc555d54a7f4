"""A module and a data module for your own Lightning Trainer."""

from textcnn.runtime.errors import naming_the_install

with naming_the_install():
    from textcnn.lightning.data import TextDataModule
    from textcnn.lightning.module import TextModule

__all__ = ["TextDataModule", "TextModule"]
