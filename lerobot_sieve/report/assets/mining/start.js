// Draws the `data` of mining/page/data.py.

showSummary();
showGallery();
startLookup();
