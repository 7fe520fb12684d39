"""Every option, declared once. Importing this loads nothing heavy, so that help is quick."""
