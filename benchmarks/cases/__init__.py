"""Each function here takes a Lab, and yields the lines of the table that it measures."""
