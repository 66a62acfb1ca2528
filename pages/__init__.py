"""The Streamlit dashboard.

Each screen has a folder with its script, `page.py`, and its own parts. `frame/` draws what
surrounds every screen, `widgets/` has what several screens share, and `server/` handles HTTP.
"""
