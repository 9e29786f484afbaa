import type { NextConfig } from 'next'

const paperclip = process.env.PAPERCLIP_URL ?? 'http://127.0.0.1:8787'

const config: NextConfig = {
  // The browser then needs to reach only the app.
  rewrites: async () => [{ source: '/api/v1/clip/:path*', destination: `${paperclip}/api/v1/clip/:path*` }],
}

export default config
