"""Assembly text: functions, data, and the tables that describe them."""
