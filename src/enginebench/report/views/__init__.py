"""What each page of the site is given. Home, Claims and the public pages have folders of their own."""
