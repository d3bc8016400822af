/** Two pictures of one size, split by a slider, fitted to the window or at 100%. */
class Viewer {
  constructor(root) {
    const part = (selector) => root.querySelector(selector);
    this.root = root;
    [this.stage, this.pair, this.status] = [".stage", ".pair", ".status"].map(part);
    [this.slider, this.button] = ["input", "button"].map(part);
    this.names = [".left-name", ".right-name"].map(part);
    this.isActual = false;

    this.slider.oninput = this.stage.onscroll = () => this.split();
    this.button.onclick = () => this.zoom();
    this.stage.ondblclick = (event) => this.zoom(event);
    this.stage.onpointerdown = (event) => {
      this.stage.setPointerCapture(event.pointerId);
      this.drag(event, event);
    };
    this.stage.onpointermove = (event) => {
      if (this.stage.hasPointerCapture(event.pointerId)) this.drag(event, this.lastPointer);
    };
    addEventListener("keydown", (event) => {
      const isPlain = !(event.ctrlKey || event.metaKey || event.target.matches("select"));
      if (event.key.toLowerCase() === "z" && isPlain) this.zoom();
    });
    addEventListener("resize", () => this.layOut());
  }

  /** Each side has a `name` and a `url`. Nothing shows until both have loaded, so no picture stands under another's name. */
  async show(left, right) {
    const images = [left, right].map(({ name, url }, side) => {
      this.names[side].textContent = name;
      return Object.assign(new Image(), { alt: name, className: side ? "right" : "left", draggable: false, src: url });
    });
    this.wanted = images;
    this.pair.replaceChildren();
    this.status.textContent = "Loading…";
    const loaded = await Promise.all(
      images.map((image) => new Promise((done) => (image.onload = image.onerror = () => done(image.naturalWidth)))),
    );
    if (this.wanted !== images) return;
    const missing = images.find((_, side) => !loaded[side]);
    this.status.textContent = missing ? `${missing.alt}: the file is no longer there` : "";
    if (missing) return;
    this.size = { width: images[1].naturalWidth, height: images[1].naturalHeight };
    this.pair.replaceChildren(images[1], images[0]);
    this.layOut();
  }

  layOut() {
    if (!this.size) return;
    const { width, height } = this.size;
    const room = parseFloat(getComputedStyle(this.stage).maxHeight);
    const scale = this.isActual ? 1 / devicePixelRatio : Math.min(1, this.root.clientWidth / width, room / height);
    this.pair.style.setProperty("--width", `${width * scale}px`);
    this.pair.style.setProperty("--shape", `${width} / ${height}`);
    this.split();
  }

  /** The line stays in its place on the screen while the pictures pan under it. */
  split() {
    const at = (this.stage.clientWidth * this.slider.value) / 100;
    this.root.style.setProperty("--at", `${at}px`);
    this.root.style.setProperty("--split", `${this.stage.scrollLeft + at}px`);
  }

  /** Towards the pointer, or else the middle. */
  zoom(pointer) {
    const box = this.pair.getBoundingClientRect();
    const across = pointer ? (pointer.clientX - box.left) / box.width : 0.5;
    const down = pointer ? (pointer.clientY - box.top) / box.height : 0.5;
    this.isActual = this.root.classList.toggle("actual");
    this.button.setAttribute("aria-pressed", this.isActual);
    this.layOut();
    const { scrollWidth, scrollHeight, clientWidth, clientHeight } = this.stage;
    this.stage.scrollTo(across * scrollWidth - clientWidth / 2, down * scrollHeight - clientHeight / 2);
    if (this.isActual) this.stage.focus({ preventScroll: true });
  }

  /** A finger pans by the browser's own scrolling. */
  drag(now, before) {
    this.lastPointer = now;
    if (!this.isActual) {
      const box = this.stage.getBoundingClientRect();
      this.slider.value = (100 * (now.clientX - box.left)) / box.width;
      this.split();
    } else if (now.pointerType === "mouse") {
      this.stage.scrollBy(before.clientX - now.clientX, before.clientY - now.clientY);
    }
  }
}
