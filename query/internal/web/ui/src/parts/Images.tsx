import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { size } from "../text/format";
import { bytesOf, extensionOf, type InlineImage } from "../text/images";
import { Download } from "./Actions";
import { Icon } from "./Icon";

interface Props {
  image: InlineImage;
  number: number;
}

export function Images({ images }: { images: InlineImage[] }) {
  return images.map((image, i) => <Figure key={i} image={image} number={i + 1} />);
}

function Figure({ image, number }: Props) {
  const [enlarged, setEnlarged] = useState(false);
  return (
    <figure class="picture">
      <button type="button" aria-label={`Enlarge image ${number}`} onClick={() => setEnlarged(true)}>
        <img src={image.url} alt={`Attachment ${number}`} />
      </button>
      {enlarged && <Enlarged image={image} number={number} onClose={() => setEnlarged(false)} />}
      <figcaption>
        Image, {size(image.bytes)} <Save image={image} number={number} />
      </figcaption>
    </figure>
  );
}

function Save({ image, number }: Props) {
  return (
    <Download name={`image-${number}.${extensionOf(image)}`} content={async () => bytesOf(image)}>
      Save image
    </Download>
  );
}

/** The image over the whole window: fitted to it, or at its own size. */
function Enlarged({ image, number, onClose }: Props & { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [actual, setActual] = useState(false);
  const [ratio, setRatio] = useState(1);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    // The page's shortcuts must not act on what lies behind.
    <dialog
      ref={dialog}
      class="enlarged"
      aria-label={`Image ${number}`}
      onClose={onClose}
      onKeyDown={(event) => event.stopPropagation()}
    >
      <div class="title-row">
        <button type="button" class="quiet" onClick={() => setActual(!actual)}>
          <Icon name="search" />
          {actual ? "Fit to window" : "Actual size"}
        </button>
        <Save image={image} number={number} />
        <span class="spacer" />
        <button type="button" class="quiet" aria-label="Close the image" onClick={() => dialog.current?.close()}>
          <Icon name="close" />
        </button>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <div class="stage" tabIndex={0}>
        <img
          src={image.url}
          alt={`Attachment ${number}`}
          style={actual ? {} : { width: `min(100cqw, ${ratio} * 100cqh)` }}
          onLoad={({ currentTarget: img }) => setRatio(img.naturalWidth / img.naturalHeight)}
        />
      </div>
    </dialog>
  );
}
