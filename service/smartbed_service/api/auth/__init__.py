"""Who is calling: sign-in, sessions, and the checks that every request passes."""
