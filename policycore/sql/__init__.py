"""What the bodies of views and routines read, and what they let a reader see."""
