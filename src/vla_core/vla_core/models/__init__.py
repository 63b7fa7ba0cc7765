"""The client for language and vision-language models, at an endpoint or on this machine."""
