"""`hmcctl report`: the numbers, warnings and plots of a run. The manual is docs/report.md."""
