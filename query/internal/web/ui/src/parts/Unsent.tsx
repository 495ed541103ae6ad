import { useEffect, useState } from "preact/hooks";
import { Notice } from "./Status";

/** Says that the answer after it is not for what now stands in the page's field of that name, and dims it. */
export function Unsent({ name, asked = "" }: { name: string; asked?: string }) {
  const [differs, setDiffers] = useState(false);
  const field = () => document.querySelector<HTMLInputElement>(`main form input[name=${name}]`);
  useEffect(() => {
    const check = () => setDiffers(field()?.value.trim() !== asked);
    check();
    addEventListener("input", check);
    return () => removeEventListener("input", check);
  }, [asked]);
  if (!differs) return null;
  return (
    <div class="unsent" role="status">
      <Notice>
        This answer is for {asked ? `“${asked}”` : "the filters alone"}, not for what is in the box.{" "}
        <button type="button" class="inline" onClick={() => field()?.form?.requestSubmit()}>
          Apply what is in the box
        </button>
      </Notice>
    </div>
  );
}
