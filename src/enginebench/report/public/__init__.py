"""Others' public measurements on the site."""
