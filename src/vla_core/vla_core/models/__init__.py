"""The one client through which the stack asks a language or vision-language model anything."""
