# Each script writes its own input.
