"""The plots of the reports. They take plain arrays, whose predictions have a leading axis of repeats."""
