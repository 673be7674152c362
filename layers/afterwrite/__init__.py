"""Everything that must happen after a write to DynamoDB."""
