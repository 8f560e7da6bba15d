"""The command line, cohorts, the case runner and reports."""
