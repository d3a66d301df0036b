/**
 * A request's body, or undefined once it passes `mostBytes`. Hono's own limit rebuilds a chunked request, which
 * works only when Node's global Request is replaced.
 */
export async function bodyText({ body }: Request, mostBytes: number): Promise<string | undefined> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const piece of body?.values({ preventCancel: true }) ?? []) {
    size += piece.length;
    if (size > mostBytes) return undefined;
    pieces.push(piece);
  }
  return new TextDecoder().decode(Buffer.concat(pieces));
}
