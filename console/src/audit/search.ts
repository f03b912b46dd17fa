/** Whether each word of the search is in the text, in any order and any case. */
export function hasWords(text: string, search: string) {
  const lowered = text.toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lowered.includes(word));
}
