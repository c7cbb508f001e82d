"""Reading findings from what tools print, by format rather than by tool."""
