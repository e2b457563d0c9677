"""What every job runs in."""
