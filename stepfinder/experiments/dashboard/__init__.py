"""Where a job's curves and results are logged: CSV files, and the logger that is chosen."""

from stepfinder.experiments.dashboard.config import LoggerConfig
from stepfinder.experiments.dashboard.job import Dashboard, log_sweep, open_dashboard

__all__ = ["Dashboard", "LoggerConfig", "log_sweep", "open_dashboard"]
