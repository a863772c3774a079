"""Speed and quality measurements. They need the public photo sets and stay out of CI."""
