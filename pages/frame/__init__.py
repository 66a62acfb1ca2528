"""The frame around every screen: navigation, sign-in, sidebar and banners."""
