import type { ReactElement } from 'react'

const COMMANDS = {
  'Ollama (change the port for llama.cpp or vLLM)':
    'PAPERCLIP_UPSTREAM=http://127.0.0.1:11434/v1 \\\nPAPERCLIP_UPSTREAM_KIND=openai npm start',
  OpenAI:
    'PAPERCLIP_UPSTREAM=https://api.openai.com/v1 \\\nPAPERCLIP_UPSTREAM_KEY=$OPENAI_API_KEY \\\nPAPERCLIP_UPSTREAM_KIND=openai npm start',
  Claude:
    'PAPERCLIP_UPSTREAM=https://api.anthropic.com \\\nPAPERCLIP_UPSTREAM_KEY=$ANTHROPIC_API_KEY \\\nPAPERCLIP_UPSTREAM_KIND=anthropic npm start',
}

export function ConnectHelp(): ReactElement {
  return (
    <section className="card help narrow">
      <h1>Connect a model to chat</h1>
      <p>
        This page is a chat whose answers outlast a reload, a cut connection and a restart of the server. It has no
        model yet. Stop the demo, and start it again with one of these commands. A key never reaches the browser.
      </p>
      {Object.entries(COMMANDS).map(([provider, command]) => (
        <section key={provider}>
          <h2>{provider}</h2>
          <pre>{command}</pre>
        </section>
      ))}
    </section>
  )
}
