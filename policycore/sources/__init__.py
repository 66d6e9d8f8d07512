"""One reader a format. Each only yields statements and problems, with their origins."""
