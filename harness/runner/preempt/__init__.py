"""Start one script again and again in one scratch folder, hold it at exact points, and strike it there."""
