"""Plans repairs, proves them again, and acts."""
