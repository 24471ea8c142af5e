"""How large an input may be. Each limit lies above what people really bring; docs/inputs.md lists them."""

MAX_PIXELS = 16384 * 16384  # the largest phone sensors give 16320 × 12240
MAX_PHOTO_BYTES = 200 * 2**20  # a 200-megapixel JPEG takes up to 80 MB
MAX_PAGES = 20  # of a PDF or a TIFF
MAX_PICTURES = 40  # of a PDF: its pages, and the photos on them
MAX_VIDEO_SECONDS = 60
MAX_FRAMES = 24  # distinct ones, of a video or an animation
MAX_ANIMATION_FRAMES = 600  # all of them
MAX_FRAME_PIXELS = 8192 * 4320
MAX_READING_SECONDS = 60  # for one file, in a child process
MAX_READING_BYTES = 3 * 2**30
MAX_PHOTOS_PER_CLAIM = 1000
MAX_MANIFEST_BYTES = 512 * 2**20  # some three million rows
MAX_FIELD_LENGTH = 256  # of a claim, customer, order, product, category or shoot
MAX_CELL_LENGTH = 131_072  # of any other cell: four times what Excel allows
MAX_COLUMNS = 1024
MAX_ZIP_RATIO = 200  # photos hardly shrink, and tables shrink 5 to 50 times
