"""Snakemake with its warnings and errors alone. Its own `--quiet` either keeps the chatter or hides the errors too."""

import logging

from snakemake.cli import main
from snakemake.logging import logger

if __name__ == "__main__":
    logger.addFilter(lambda record: record.levelno >= logging.WARNING)
    main()
