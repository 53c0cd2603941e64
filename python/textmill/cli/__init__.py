"""The command line."""

from textmill.cli.app import main as main, textmill as textmill
