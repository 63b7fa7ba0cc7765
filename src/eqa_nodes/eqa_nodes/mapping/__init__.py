"""What an explorer knows of the floor."""
