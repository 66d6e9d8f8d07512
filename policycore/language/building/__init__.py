"""What the grammar's rules build, one topic a file. Each method is named after its rule."""
