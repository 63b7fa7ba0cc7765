"""Why a learned policy scores low."""
