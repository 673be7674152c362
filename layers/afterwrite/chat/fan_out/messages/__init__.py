"""What each message now says, whatever order its stream records come in."""
