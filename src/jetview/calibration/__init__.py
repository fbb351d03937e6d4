"""From what a layout states, and what the pictures show, to a camera for each view."""
