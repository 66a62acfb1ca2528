"""Finding out why a notification did not get through, and recovering what it said."""
