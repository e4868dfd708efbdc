// @ts-check
// One turn with the scripted model through a provider's own SDK: `client.cjs PROMPT`. The variable API chooses the SDK,
// and STREAM whether it streams. It offers the tool `shout`, and prints what it is told of models and the final text.

const { MODEL_URL: origin, API: api = "", STREAM } = process.env;
const [prompt, streams] = [process.argv[2], STREAM === "yes"];
const [apiKey, model] = ["dummy", "mock"];
const tool = { name: "shout", description: "Shouts." };
const schema = { type: "object", properties: { text: { type: "string" } } };

/** @type {(input: { text: string }) => string} */
const shout = (input) => input.text.toUpperCase();

/** @returns {Promise<import("openai").OpenAI>} */
async function openai() {
  const client = new (require("openai").OpenAI)({ apiKey, baseURL: `${origin}/v1`, maxRetries: 0 });
  console.log("listed", (await client.models.list()).data[0].id, "got", (await client.models.retrieve(model)).id);
  return client;
}

/** @type {Record<string, () => Promise<string | null | undefined>>} Each returns the final text. */
const turns = {
  async responses() {
    const { responses } = await openai();
    /** @type {any} */
    const request = { model, tools: [{ type: "function", ...tool, parameters: schema }] };
    request.input = [{ role: "user", content: prompt }];
    for (;;) {
      const answer = await (streams ? responses.stream(request).finalResponse() : responses.create(request));
      const calls = answer.output.filter((item) => item.type === "function_call");
      if (calls.length === 0) return answer.output_text;
      for (const call of calls) {
        const output = shout(JSON.parse(call.arguments));
        request.input.push(call, { type: "function_call_output", call_id: call.call_id, output });
      }
    }
  },

  async chat() {
    const { completions } = (await openai()).chat;
    /** @type {any} */
    const request = { model, tools: [{ type: "function", function: { ...tool, parameters: schema } }] };
    request.messages = [{ role: "user", content: prompt }];
    for (;;) {
      const answer = await (streams ? completions.stream(request).finalChatCompletion() : completions.create(request));
      const { message } = answer.choices[0];
      const calls = message.tool_calls?.filter((call) => call.type === "function") ?? [];
      if (calls.length === 0) return message.content;
      request.messages.push(message);
      for (const call of calls) {
        const content = shout(JSON.parse(call.function.arguments));
        request.messages.push({ role: "tool", tool_call_id: call.id, content });
      }
    }
  },

  async anthropic() {
    const { messages, models } = new (require("@anthropic-ai/sdk").Anthropic)({ apiKey, baseURL: origin, maxRetries: 0 });
    console.log("listed", (await models.list()).data[0].id, "got", (await models.retrieve(model)).id);
    /** @type {any} */
    const request = { model, max_tokens: 1000, tools: [{ ...tool, input_schema: schema }] };
    request.messages = [{ role: "user", content: prompt }];
    for (;;) {
      const { content } = await (streams ? messages.stream(request).finalMessage() : messages.create(request));
      const calls = content.filter((block) => block.type === "tool_use");
      if (calls.length === 0) return content.find((block) => block.type === "text")?.text;
      const results = calls.map(({ id, input }) => {
        return { type: "tool_result", tool_use_id: id, content: shout(/** @type {any} */ (input)) };
      });
      request.messages.push({ role: "assistant", content }, { role: "user", content: results });
    }
  },

  async gemini() {
    const { models, chats } = new (require("@google/genai").GoogleGenAI)({ apiKey, httpOptions: { baseUrl: origin } });
    console.log("listed", (await models.list()).page[0].displayName, "got", (await models.get({ model })).displayName);
    const tools = [{ functionDeclarations: [{ ...tool, parametersJsonSchema: schema }] }];
    const chat = chats.create({ model, config: { tools } });
    /** @type {import("@google/genai").PartListUnion} */
    let message = prompt;
    for (;;) {
      /** @type {import("@google/genai").GenerateContentResponse[]} */
      const chunks = streams
        ? await Array.fromAsync(await chat.sendMessageStream({ message }))
        : [await chat.sendMessage({ message })];
      const calls = chunks.flatMap((chunk) => chunk.functionCalls ?? []);
      if (calls.length === 0) return chunks.map((chunk) => chunk.text).join("");
      message = calls.map(({ id, name, args }) => {
        return { functionResponse: { id, name, response: { output: shout(/** @type {any} */ (args)) } } };
      });
    }
  },
};

turns[api]().then((text) => console.log("said", text));
