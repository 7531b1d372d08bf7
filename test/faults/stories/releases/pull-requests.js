const PULLS = /^\/api\/v1\/repos\/[^/]+\/[^/]+\/pulls(?:\/main\/([^/?]+))?/;

/** Adds the two calls of Gitea's API that find and open a pull request. Like Gitea, it refuses a second that is open. */
export function withPullRequests(git) {
  return {
    name: git.name,
    writes: (request) => (PULLS.test(request.path) ? request.method === 'POST' : git.writes(request)),
    answer(request, world) {
      const [isApi, asked] = PULLS.exec(request.path) ?? [];
      if (!isApi) return git.answer(request, world);
      const { pullRequests } = world.referee;
      const head = asked ?? JSON.parse(request.body).head;
      const reply = (statusCode) => ({ statusCode, text: JSON.stringify({ html_url: `${request.origin}/${head}` }) });
      if (asked) return reply(pullRequests.has(head) ? 200 : 404);
      if (pullRequests.has(head)) return reply(409);
      pullRequests.add(head);
      return reply(201);
    },
  };
}
