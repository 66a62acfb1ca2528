"""Why a notification did not get through, and getting what it told."""
