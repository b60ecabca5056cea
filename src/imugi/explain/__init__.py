"""`imugi explain`: records what each stage does to each function, as one HTML page."""
